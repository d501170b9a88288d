# frozen_string_literal: true

# Writes a Makefile that builds the extension through CMake. Arguments go to CMake:
#
#   gem install marquet.gem -- -DCMAKE_PREFIX_PATH=/opt/deps

require "etc"
require "rbconfig"
require "shellwords"

root = File.expand_path("../..", __dir__)
build = File.join(root, "build", "gem")
configure = ["cmake", "-S", root, "-B", build, "-DCMAKE_BUILD_TYPE=Release",
             "-DMARQUET_BUILD_CLI=OFF", "-DMARQUET_BUILD_RUBY=ON",
             "-DRUBY_EXECUTABLE=#{RbConfig.ruby}", *ARGV]

unless system(*configure)
  abort "marquet needs CMake 3.25, a C++20 compiler and the libraries that " \
        "#{File.join(root, "docs", "ruby.md")} lists."
end

jobs = ENV.fetch("CMAKE_BUILD_PARALLEL_LEVEL") { Etc.nprocessors.clamp(1, 8) }
library = File.join(build, "ruby", "marquet", "native.#{RbConfig::CONFIG["DLEXT"]}")

File.write("Makefile", <<~MAKE)
  sitearchdir = #{RbConfig::CONFIG["sitearchdir"]}

  all:
  \tcmake --build #{build.shellescape} --target marquet_ruby --parallel #{jobs}

  install:
  \tmkdir -p "$(DESTDIR)$(sitearchdir)/marquet"
  \tcp #{library.shellescape} "$(DESTDIR)$(sitearchdir)/marquet"
  \trm -rf #{build.shellescape}

  clean:
MAKE
