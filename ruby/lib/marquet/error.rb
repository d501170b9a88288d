# frozen_string_literal: true

module Parquet
  # A failure of a file, a store, a filter, a schema or a value.
  class Error < RuntimeError
    # Such as :not_found, :corrupt or :timeout.
    attr_reader :kind

    # rubocop:disable Style/OptionalBooleanParameter -- The extension passes no keywords.
    def initialize(message = nil, kind = :invalid_argument, retryable = false)
      super(message)
      @kind = kind.to_sym
      @retryable = retryable
    end
    # rubocop:enable Style/OptionalBooleanParameter

    # Whether making the same call again may succeed.
    def retryable? = @retryable
  end
end
