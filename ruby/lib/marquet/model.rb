# frozen_string_literal: true

module Parquet
  # What a class of ActiveRecord or ActiveModel says of its attributes. It needs neither loaded.
  module Model
    TYPES = { string: "string", text: "string", citext: "string", uuid: "string", enum: "string",
              integer: "int64", big_integer: "int64", float: "float64", boolean: "boolean",
              binary: "binary", date: "date", time: "time(us)",
              **%i[datetime timestamp timestamptz].to_h { [_1, "timestamp(us, UTC)"] } }.freeze
    DOCUMENTS = %i[json jsonb hstore].freeze

    module_function

    def attributes_of(record)
      values = record.attributes.to_h
      documents = attribute_types(record.class).filter_map do |name, type|
        [name, Rows::JSONValue.new(values[name])] if document?(type) && !values[name].nil?
      end
      documents.empty? ? values : values.merge(documents.to_h)
    end

    # The type of each attribute as text, or nil where only its values can tell.
    def types_of(model)
      enums = model.respond_to?(:defined_enums) ? model.defined_enums : {}
      attribute_types(model).to_h do |name, type|
        [name, enums.key?(name) ? "string" : column_type(type)]
      end
    end

    def relation?(object) = object.respond_to?(:select_values) && object.respond_to?(:pluck)

    # What a relation stands for in a filter: the column that it selects, or else its ids.
    def selected(relation)
      # `select` takes any SQL as a String, and `pluck` only a name.
      columns = relation.select_values.map { (_1 in String) && /\W/ =~ _1 ? Arel.sql(_1) : _1 }
      values = columns.empty? ? relation.ids : relation.pluck(*columns)
      return values unless columns.size > 1 || values.any?(Array)

      raise ArgumentError, "a relation in where: must select one column"
    end

    # A record stands for its id in a filter.
    def id_or_self(value)
      return value unless value.respond_to?(:attributes) && value.respond_to?(:id)

      value.id or raise ArgumentError, "a #{value.class} in where: has no id"
    end

    def attribute_types(model) = model.respond_to?(:attribute_types) ? model.attribute_types : {}

    # One with a coder is from `serialize` or `store`.
    def document?(type) = DOCUMENTS.include?(type.type) || type.respond_to?(:coder)

    # One with a subtype, such as an array, goes by that type's name.
    def column_type(type)
      return "json" if document?(type)
      return if type.respond_to?(:subtype)
      return TYPES[type.type] unless type.type == :decimal

      "decimal(#{type.precision}, #{type.scale || 0})" if type.precision&.between?(1, 76)
    end
  end
end
