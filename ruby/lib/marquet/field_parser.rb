# frozen_string_literal: true

module Parquet
  # Reads each form of `schema:` into fields.
  module FieldParser
    MAX_DEPTH = 100
    COLUMN_OPTIONS = %w[precision scale format nullable has_timezone timezone rounding].freeze

    # What a field takes from those that it is inside. `origin` says where the schema is from:
    # :caller, :rows or :table.
    Context = Struct.new(:depth, :origin, :rounding)

    module_function

    def fields_of(schema, origin = :caller)
      return schema if schema in [Field, *]

      entries = schema.is_a?(Hash) ? schema.transform_keys(&:to_sym)[:fields] : schema
      entries = schema if schema.is_a?(Hash) && !entries.is_a?(Array)
      unless entries.is_a?(Array) || entries.is_a?(Hash)
        raise Error, "a schema is a Hash, an Array of Hashes, or comes from Parquet::Schema"
      end

      members(entries, Context.new(0, origin), "a schema")
    end

    # For an option that may name no field.
    def any_fields_of(schema) = schema.nil? || schema == {} ? [] : fields_of(schema)

    def members(entries, context, owner)
      raise Error, "#{owner} must have at least one field" if entries.empty?

      entries = entries.map { |name, type| { name => type } } if entries.is_a?(Hash)
      fields = entries.map do |entry|
        raise Error, "a field is a Hash, not #{entry.class}" unless entry.is_a?(Hash)

        field(*name_and_definition(entry), context)
      end
      repeated, = fields.map(&:name).tally.find { |_, count| count > 1 }
      raise Error, "the field #{repeated.inspect} is given twice" if repeated

      fields
    end

    # Either `{name: "a", type: :int32}`, or `{"a" => "int32"}` with any options after or within it.
    def name_and_definition(entry)
      options = entry.transform_keys(&:to_sym)
      return [options[:name], options] if options.key?(:name) && options.key?(:type)

      name, type = entry.first
      stray = entry.keys.drop(1).map(&:to_s) - COLUMN_OPTIONS
      raise Error, "#{entry.inspect} must name one column" if name.nil? || stray.any?

      options = options.except(name.to_sym).merge(definition_of(type))
      [name, options.key?(:timezone) ? options : { has_timezone: true, **options }]
    end

    def definition_of(type) = type.is_a?(Hash) ? type.transform_keys(&:to_sym) : { type: }

    def field(name, definition, context)
      if context.depth > MAX_DEPTH
        raise Error.new("a schema nests over #{MAX_DEPTH} deep", :limit_exceeded)
      end

      name = Options.text(name).dup.freeze
      options = { rounding: context.rounding, **expanded(definition_of(definition)) }
      inner = Context.new(context.depth + 1, context.origin, options[:rounding])
      children = children_of(name, options, inner)
      Field.new(name:, symbol: name.to_sym, nullable: options[:nullable] != false, children:,
                in_seconds: options[:type] == "timestamp_second", strict: context.origin != :caller,
                **options.slice(:format, :rounding),
                **typed(options, children, context.origin)).freeze
    end

    def typed(options, children, origin)
      return { type: options[:type].to_s, coercion: Rows.method(:nested) } if children.any?

      type, coercion = LeafTypes.find(options[:type].to_s, options)
      is_strict_text = type == "string" && origin != :caller
      { type:,
        coercion: is_strict_text ? Coercions.only_text(takes_json: origin == :table) : coercion }
    end

    # Spells out `list<int32>` and `map<string, list<int32>>`. The library reads those forms of
    # `data_type` that these names have no equal of.
    def expanded(options)
      case options[:type].to_s.strip
      when /\snot null\z/ then expanded(options.merge(type: Regexp.last_match.pre_match,
                                                      nullable: false))
      when /struct<|\snot null\b/
        parsed = Native::Writer.parse_type(options[:type].to_s).transform_keys(&:to_sym)
        options.merge(parsed.except(:name, :nullable))
      when /\Alist<(.+)>\z/ then options.merge(type: :list, item: Regexp.last_match(1))
      when /\Amap<((?:[^,(]|\([^)]*\))+),(.+)>\z/
        options.merge(type: :map, key: Regexp.last_match(1), value: Regexp.last_match(2))
      else options.merge(type: options[:type].to_s.strip)
      end
    end

    def children_of(name, options, context)
      case options[:type].to_s
      when "" then raise Error, "the field #{name.inspect} has no type:"
      when "struct" then members(options[:fields] || [], context, "the struct #{name.inspect}")
      when "list" then [field("element", options[:item], context)]
      when "map"
        [field("key", definition_of(options[:key]).merge(nullable: false), context),
         field("value", options[:value], context)]
      else []
      end
    end
  end
end
