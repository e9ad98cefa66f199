// Displays the progress of a scan: a bar on a terminal, and a periodic line on any other stream.
#pragma once

#include <chrono>
#include <cstdint>
#include <cstdio>

namespace autoscan {

struct Progress {
  double seconds = 0;
  double fraction = 0;
  int64_t cases = 0;
  int64_t findings = 0;
};

inline double GetElapsedSeconds(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

class ProgressBar {
 public:
  explicit ProgressBar(std::FILE* stream);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void Show(const Progress& progress);

 private:
  std::FILE* stream_;
  bool is_terminal_;
  double last_line_seconds_ = 0;
  size_t displayed_width_ = 0;
};

}  // namespace autoscan
