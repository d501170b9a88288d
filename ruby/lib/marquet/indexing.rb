# frozen_string_literal: true

module Parquet
  # The options of an update of a key index, for files and tables alike.
  module Indexing
    module_function

    # The extension's hosts and settings.
    def arguments(input, progress, keys: nil, memory_bytes: nil, index_location: nil,
                  distribute: nil, task_bytes: nil)
      unless distribute.nil? || distribute.respond_to?(:call)
        raise ArgumentError, "distribute: takes a Proc"
      end

      [[input, progress, distribute],
       Options.settings({ keys:, memory_bytes:, index_location:, task_bytes: })]
    end
  end
end
