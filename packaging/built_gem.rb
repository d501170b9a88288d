# frozen_string_literal: true

# Makes a gem that needs no compiler, from a folder that has an extension for each Ruby.
#
#   ruby packaging/built_gem.rb FOLDER PLATFORM DESTINATION

require "fileutils"
require "rubygems/package"

folder, platform, destination = ARGV
root = File.expand_path("..", __dir__)
spec = Gem::Specification.load(File.join(root, "marquet.gemspec"))

spec.files.grep(%r{\A(ruby/lib/|sig/|docs/|LICENSE|README)}).each do |file|
  FileUtils.mkdir_p(File.join(folder, File.dirname(file)))
  FileUtils.cp(File.join(root, file), File.join(folder, file))
end

Dir.chdir(folder) do
  File.write("ruby/lib/marquet/native.rb", <<~'RUBY')
    # frozen_string_literal: true

    require "marquet/#{RUBY_VERSION[/\A\d+\.\d+/]}/native"
  RUBY
  newest = Dir.glob("[0-9]*", base: "ruby/lib/marquet").map { Gem::Version.new(_1) }.max
  major, minor = newest.segments
  spec.required_ruby_version = [*spec.required_ruby_version.as_list, "< #{major}.#{minor + 1}.dev"]
  spec.platform = platform
  spec.extensions = []
  spec.files = Dir.glob("**/*").select { File.file?(_1) }
  FileUtils.mv(Gem::Package.build(spec), destination)
end
