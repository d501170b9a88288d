# frozen_string_literal: true

# Runs the gem's tests against the build in MARQUET_BUILD_DIR, by default build/release. Arguments
# go to minitest. With MARQUET_INSTALLED_GEM set, the installed gem is tested instead.
# MARQUET_RUBY_TESTS is a pattern for the files, such as rails/*_test.rb.

ROOT = File.expand_path("../..", __dir__)
unless ENV["MARQUET_INSTALLED_GEM"]
  build = ENV.fetch("MARQUET_BUILD_DIR", File.join(ROOT, "build", "release"))
  $LOAD_PATH.unshift(File.join(build, "ruby"), File.join(ROOT, "ruby", "lib"))
end

clouds = %w[AWS_ AZURE_ IDENTITY_ GOOGLE_ GCE_ STORAGE_EMULATOR_HOST HF_TOKEN HF_ENDPOINT]
ENV.delete_if { |name, _| name.start_with?(*clouds) || name.downcase.end_with?("_proxy") }
ENV.update("AWS_EC2_METADATA_DISABLED" => "true", "AWS_CONFIG_FILE" => File::NULL,
           "AWS_SHARED_CREDENTIALS_FILE" => File::NULL,
           "AZURE_TOKEN_CREDENTIALS" => "EnvironmentCredential", "NO_GCE_CHECK" => "true",
           "CLOUDSDK_CONFIG" => File::NULL, "HF_TOKEN_PATH" => File::NULL)

require "parquet"
require "minitest/autorun"
require_relative "test_case"

Dir.glob(ENV.fetch("MARQUET_RUBY_TESTS", "*_test.rb"), base: __dir__).each do |file|
  require_relative file
end
