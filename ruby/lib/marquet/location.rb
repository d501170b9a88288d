# frozen_string_literal: true

module Parquet
  # Paths or URLs, with the means to reach them.
  class Location
    # A Pathname can `read` too, but unlike a File it has no position.
    def self.path?(object)
      object.is_a?(String) || (object.respond_to?(:to_path) && !object.respond_to?(:pos))
    end

    # What `write_to:` names.
    def self.target(write_to, storage)
      return new([write_to], storage) if path?(write_to)
      return IOSink.new(write_to) if write_to.respond_to?(:write)

      raise ArgumentError, "write_to: takes a path, an s3:// URL or an IO, not #{write_to.class}"
    end

    # `latest_credentials` is nil unless there is a provider.
    attr_reader :paths, :storage, :settings, :latest_credentials

    def initialize(paths, storage)
      @paths = paths.map { |path| File.path(path) }
      @storage = storage
      storage = storage.to_h.transform_keys(&:to_sym)
      @provider = storage.delete(:credentials)
      @settings = Options.settings({ header: storage.delete(:headers) }.merge(storage))
      @latest_credentials = (Native::Credentials.create unless @provider.nil?)
      @renew_at = 0
      return if @provider.nil? || %i[call credentials].any? { @provider.respond_to?(_1) }

      raise ArgumentError, "credentials: takes a Proc, or a provider from the AWS SDK"
    end

    def fetch_credentials
      found = @provider.respond_to?(:call) ? @provider.call.transform_keys(&:to_sym) : from_sdk
      expires = found[:expires]&.to_i
      keys = found.values_at(:access_key_id, :secret_access_key, :session_token).map(&:to_s)
      @latest_credentials.store(*keys, expires)
      @renew_at = expires ? (Time.now.to_i + expires) / 2 : Float::INFINITY
    end

    # The library's own threads cannot call Ruby. Whatever has them make requests calls this at each
    # use, to leave them credentials with at least half of their time to run.
    def renew_credentials
      fetch_credentials if @provider && Time.now.to_i >= @renew_at
    end

    # It holds secrets, and ActiveSupport makes the JSON of an object from its instance variables.
    def inspect = "#<#{self.class}>"
    def as_json(*) = inspect

    private

    def from_sdk
      keys = @provider.credentials
      { access_key_id: keys.access_key_id, secret_access_key: keys.secret_access_key,
        session_token: keys.session_token,
        expires: (@provider.expiration if @provider.respond_to?(:expiration)) }
    end
  end
end
