# frozen_string_literal: true

module Parquet
  # Paths or URLs, with the means to reach them.
  class Location
    # A Pathname can `read` too, but unlike a File it has no position.
    def self.path?(object)
      object.is_a?(String) || (object.respond_to?(:to_path) && !object.respond_to?(:pos))
    end

    attr_reader :paths, :settings

    def initialize(paths, storage)
      @paths = paths.map { |path| File.path(path) }
      storage = storage.to_h.transform_keys(&:to_sym)
      @provider = storage.delete(:credentials)
      @settings = Options.settings({ header: storage.delete(:headers) }.merge(storage))
      if @provider.nil? || @provider.respond_to?(:call) || @provider.respond_to?(:credentials)
        return
      end

      raise ArgumentError, "credentials: takes a Proc, or a provider from the AWS SDK"
    end

    def credentials? = !@provider.nil?

    # The key's id, its secret, the session's token, and when they expire.
    def credentials
      found = @provider.respond_to?(:call) ? @provider.call.transform_keys(&:to_sym) : from_sdk
      [*found.values_at(:access_key_id, :secret_access_key, :session_token).map(&:to_s),
       found[:expires]&.to_i]
    end

    # It holds secrets.
    def inspect = "#<#{self.class}>"

    private

    def from_sdk
      keys = @provider.credentials
      { access_key_id: keys.access_key_id, secret_access_key: keys.secret_access_key,
        session_token: keys.session_token,
        expires: (@provider.expiration if @provider.respond_to?(:expiration)) }
    end
  end
end
