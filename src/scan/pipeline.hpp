#pragma once

#include <deque>
#include <memory>

#include "scan/file_queue.hpp"
#include "scan/window.hpp"

namespace marquet {

/// From planned files to decoded rows. Windows are filtered, gathered and decoded side by side, and
/// enter each step in file order while the memory budget allows, so the oldest can always go on.
class Pipeline final : public Stage<Batch> {
 public:
  /// With `tasks`, it runs those in place of the finder's.
  explicit Pipeline(const RunContext& run, std::optional<FoundTasks> tasks = {});

  void advance() override;
  std::optional<Batch> pop() override;
  bool finished() const override;

 private:
  /// Where a window is. While it is `filtering` or `gathering`, nothing here touches it.
  enum class Step : std::uint8_t { filtering, filtered, gathering, gathered };

  struct Admitted {
    std::shared_ptr<Window> window;
    Step step = Step::filtered;
    std::uint64_t held = 0;
    std::deque<Piece> pieces;
    std::int64_t rows_before_filter = 0;  // 0 if it has no filter.
    bool waited_for_room = false;
  };

  struct Output {
    std::optional<Piece> unstarted;  // Only for a part of a piece that was too large.
    std::optional<std::deque<Batch>> batches;
    std::uint64_t bytes = 0;
  };

  /// The rounds that one pass of `advance` fills, one for each file and depth.
  class Rounds;

  std::shared_ptr<Window> next_window();
  void give_count(std::int64_t rows);
  bool admit(Rounds& rounds);
  bool gather(Rounds& rounds);
  bool decode();
  bool has_room_to_decode(const Piece& piece) const;
  void start_decoding(const std::shared_ptr<Output>& output, Piece piece);
  void receive(const std::shared_ptr<Output>& output, DecodedPiece decoded);
  bool has_room(const Window& window, std::uint64_t bytes, std::uint64_t divisor) const;
  const Call& waited_for(const Window& window) const;
  Done step_ends(const std::shared_ptr<Admitted>& admitted, Step step);

  const std::shared_ptr<const Query> query_;
  const Call call_;
  const std::shared_ptr<Explanation> explanation_;
  const Resume resume_;
  FileQueue files_;
  const std::uint64_t filter_bytes_;  // What each file holds for the filter.
  std::optional<PlannedFile> file_;   // Whose row groups are being cut into windows.
  std::size_t next_group_ = 0;
  bool starts_file_ = true;  // Whether the next window to be admitted is its file's first.
  std::deque<std::shared_ptr<Window>> unadmitted_;

  std::deque<std::shared_ptr<Admitted>> windows_;
  std::size_t gathering_ = 0;  // How many of `windows_` have reached that step.
  std::uint64_t held_ = 0;     // By windows.
  std::uint64_t released_ = 0;
  std::optional<Call> last_released_;
  bool waited_for_room_ = false;
  std::int64_t rows_wanted_;

  std::deque<std::shared_ptr<Output>> outputs_;
  std::size_t unstarted_ = 0;  // How many of `outputs_`.
  std::uint64_t decoded_ = 0;  // The bytes of `outputs_`.
};

}  // namespace marquet
