#pragma once

#include <deque>
#include <memory>

#include "scan/file_queue.hpp"
#include "scan/window.hpp"

namespace marquet {

/// From planned files to decoded rows. Windows are filtered, gathered and decoded side by side, and
/// enter each step in file order while the memory budget allows, so the oldest can always go on.
/// If the caller's `MemoryResource` refuses, it lets the work under way end, throws away what it
/// has not given, and goes on from there with half the budget.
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
    /// Where its rows start. A count has no row group.
    std::shared_ptr<const OpenGroup> group;
    std::int64_t first_row = 0;
  };

  /// What is left of a row group that has to be read again.
  struct Unread {
    std::shared_ptr<const FileQuery> query;
    GroupPlan plan;
  };

  /// The rounds that one pass of `advance` fills, one for each file and depth.
  class Rounds;

  std::shared_ptr<Window> next_window();
  void cut_windows(std::shared_ptr<const FileQuery> query, GroupPlan plan, const Call& call);
  void give_count(std::int64_t rows);
  bool admit(Rounds& rounds);
  bool gather(Rounds& rounds);
  bool decode();
  bool has_room_to_decode(const Piece& piece) const;
  void start_decoding(const std::shared_ptr<Output>& output, Piece piece);
  void receive(const std::shared_ptr<Output>& output, DecodedPiece decoded);
  bool has_room(const Window& window, std::uint64_t bytes, std::uint64_t divisor) const;
  void hold(std::uint64_t bytes);
  const Call& waited_for(const Window& window) const;
  Done step_ends(const std::shared_ptr<Admitted>& admitted, Step step);
  static std::shared_ptr<Output> output_for(const Piece& piece);
  void fail_or_back_off(const Error& error);
  void go_back();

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
  std::int64_t rows_given_ = 0;

  std::uint64_t budget_;
  std::size_t under_way_ = 0;  // Steps of windows, and pieces being decoded.
  bool is_backing_off_ = false;
  std::deque<Unread> unread_;  // These come before the rest of `file_`.
};

}  // namespace marquet
