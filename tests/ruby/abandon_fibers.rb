# frozen_string_literal: true

# Drops fibers in the middle of calls, as a scheduler that is torn down does, and has other fibers
# take over their stacks. Some are left for the process's exit.

require "fileutils"
require "timeout"

# Never resumes a fiber that waits.
class ForgetfulScheduler
  def io_wait(*) = Fiber.yield
  def block(*) = Fiber.yield
  def kernel_sleep(*) = Fiber.yield
  def unblock(*) = nil
end

def abandon_calls(source, folder)
  Thread.new do
    Fiber.set_scheduler(ForgetfulScheduler.new)
    6.times do |number|
      write_to = "#{folder}/#{number}.parquet"
      Fiber.new { Parquet.convert(source, write_to: "#{write_to}.never") { sleep } }.resume
      Fiber.new { Parquet.each_row(source).to_a }.resume
      Fiber.new { Parquet.write_rows([{ id: 1 }], write_to:) }.resume
    end
  end.join
end

def count_down(depth) = depth.zero? ? Fiber.yield : [1].sum { _1 + count_down(depth - 1) }

source, folder = ARGV
FileUtils.mkdir_p(folder)
jobs = ObjectSpace.each_object(Parquet.const_get(:Native)::Job)
abandon_calls(source, folder)
GC.start
heirs = Array.new(40) { Fiber.new { count_down(100) }.tap(&:resume) }
Timeout.timeout(30) { GC.start until jobs.count < 5 } # The collector is conservative.
sleep 0.2
abort "a stack was changed" unless heirs.all? { _1.resume(0) == 100 }
abandon_calls(source, folder)
