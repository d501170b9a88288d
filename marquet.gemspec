# frozen_string_literal: true

Gem::Specification.new do |spec|
  spec.name = "marquet"
  spec.version = File.read(File.join(__dir__, "CMakeLists.txt"))[/marquet VERSION ([\d.]+)/, 1]
  spec.summary = "Parquet on object storage, read by the page"
  spec.description = "Reads and writes Parquet on disk, S3 or HTTP, and fetches only the pages " \
                     "that a filter can match. It has the interface of the parquet gem."
  spec.authors = ["The marquet project"]
  spec.license = "Apache-2.0"
  spec.metadata["rubygems_mfa_required"] = "true"
  spec.required_ruby_version = ">= 3.1"

  spec.files = Dir.glob(
    %w[CMakeLists.txt LICENSE README.md cmake/* docs/{filters,rails,ruby*}.md
       {include,src}/**/*.{hpp,cpp} ruby/CMakeLists.txt ruby/ext/*.{hpp,cpp,rb} ruby/lib/**/*.rb
       sig/*.rbs],
    base: __dir__
  )
  spec.require_paths = ["ruby/lib"]
  spec.extensions = ["ruby/ext/extconf.rb"]

  spec.add_dependency "bigdecimal", ">= 3.1"
  spec.add_dependency "date", ">= 3.2"
end
