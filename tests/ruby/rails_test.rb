# frozen_string_literal: true

# ActiveSupport changes Ruby's own classes, so the tests in rails/ get a process of their own.
class RailsTest < TestCase
  def test_active_record
    minio
    environment = { "MARQUET_RUBY_TESTS" => "rails/*_test.rb",
                    "MARQUET_RUBY_MINIO" => JSON.generate(TestCase.minio) }
    output, status = Open3.capture2e(environment, RbConfig.ruby, File.join(__dir__, "run.rb"))
    not_tested output[/cannot load such file.*/] if output.include?("(LoadError)")
    assert_predicate status, :success?, output
    assert_match(/^[1-9]\d* runs.* 0 skips/, output)
  end
end
