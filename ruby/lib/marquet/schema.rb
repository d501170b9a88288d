# frozen_string_literal: true

module Parquet
  # Describes the columns of a file to be written.
  #
  #   Parquet::Schema.define do
  #     field :id, :int64, nullable: false
  #     field :tags, :list, item: :string
  #     field :place, :struct do
  #       field :city, :string
  #     end
  #   end
  class Schema
    # The result is plain data, for `schema:`.
    def self.define(&) = { type: :struct, fields: Builder.fields_from(&) }

    # The columns of an ActiveRecord or ActiveModel class, as a Hash for `schema:`. `types` takes
    # the place of what the class says, and is needed where it says too little.
    def self.of(model, types = {})
      schema = Model.types_of(model).merge(types.transform_keys(&:to_s))
      return schema unless schema.value?(nil)

      raise Error, "#{model} gives no type for #{schema.key(nil).inspect}: pass one to Schema.of"
    end

    # What a schema's block is run on.
    class Builder
      ZONED_BY_DEFAULT = /\Atimestamp_/

      def self.fields_from(&block)
        builder = new
        builder.instance_eval(&block) if block
        builder.fields
      end

      attr_reader :fields

      def initialize
        @fields = []
      end

      def field(name, type, nullable: true, **options, &block)
        options = { has_timezone: true, **options } if ZONED_BY_DEFAULT.match?(type)
        @fields << { name: name.to_s, type:, nullable: nullable ? true : false,
                     **options.slice(:rounding), **details(name, type.to_sym, options, block) }
      end

      private

      def details(name, type, options, block)
        case type
        when :struct then { fields: Builder.fields_from(&block) }
        when :list then { item: part(name, :item, options, block) }
        when :map
          { key: part(name, :key, options.slice(:key), nil),
            value: part(name, :value, options, block) }
        when :decimal then { precision: options[:precision] || 38, scale: options[:scale] || 0 }
        else leaf_details(options)
        end
      end

      def leaf_details(options)
        zoned = options.fetch(:has_timezone) { options[:timezone] }
        { **options.slice(:format, :precision, :scale), timezone: ("UTC" if zoned) }.compact
      end

      # A list's item, or a map's key or value. It takes the options and the block of its field.
      def part(name, role, options, block)
        type = options[role] or raise ArgumentError, "the field #{name} needs #{role}:"
        { name: role.to_s, type:, nullable: options[:"#{role}_nullable"] != false,
          **part_details(name, type.to_sym, options, block) }
      end

      def part_details(name, type, options, block)
        return details(name, type, options, nil) unless %i[struct list map].include?(type)

        inner = Builder.fields_from(&block)
        names = inner.map { |field| field[:name] }
        return { fields: inner } if type == :struct && inner.any?
        return names.map(&:to_sym).zip(inner).to_h if names == { list: %w[item],
                                                                 map: %w[key value] }[type]

        raise ArgumentError, "the #{type} inside #{name} needs a block with #{WANTED.fetch(type)}"
      end

      WANTED = { struct: "at least one field", list: "one field, named item",
                 map: "the fields key and value" }.freeze
    end
    private_constant :Builder
  end
end
