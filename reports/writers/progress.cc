#include "reports/writers/progress.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "reports/model/text.h"
#include "reports/writers/terminal.h"

namespace autoscan {
namespace {

// On a stream other than a terminal, the interval between lines doubles, so that a log stays short.
// The maximum is below the 10 minutes without output after which some CI services stop a job.
constexpr double kMinSecondsBetweenLines = 10;
constexpr double kMaxSecondsBetweenLines = 300;
constexpr size_t kBarWidth = 16;

std::string FormatProgress(const Progress& progress) {
  const double fraction = std::clamp(progress.fraction, 0.0, 1.0);
  const double cases_per_second =
      static_cast<double>(progress.cases) / std::max(progress.seconds, 0.001);
  const int64_t remaining_seconds =
      std::llround(progress.seconds * (1 - fraction) / std::max(fraction, 1e-9));
  return fmt::format(
      "{:3.0f}%  {} cases  {}/s  {} left  {} new", 100 * fraction, FormatWithCommas(progress.cases),
      FormatWithCommas(std::llround(cases_per_second)),
      fraction == 0 ? "-:--"
                    : fmt::format("{}:{:02}", remaining_seconds / 60, remaining_seconds % 60),
      progress.findings);
}

}  // namespace

ProgressBar::ProgressBar(std::FILE* stream)
    : stream_(stream), is_terminal_(isatty(fileno(stream)) != 0) {}

ProgressBar::~ProgressBar() {
  if (displayed_width_ != 0)
    std::fprintf(stream_, "\r%*s\r", static_cast<int>(displayed_width_), "");
}

void ProgressBar::Show(const Progress& progress) {
  if (is_terminal_) {
    const auto filled_width =
        static_cast<size_t>(std::clamp(progress.fraction, 0.0, 1.0) * kBarWidth);
    std::string line = fmt::format("[{:<{}}] {}", std::string(filled_width, '#'), kBarWidth,
                                   FormatProgress(progress));
    line.resize(std::max(line.size(), displayed_width_), ' ');
    winsize window{};
    if (ioctl(fileno(stream_), TIOCGWINSZ, &window) == 0 && window.ws_col > 0) {
      line.resize(std::min<size_t>(line.size(), window.ws_col - 1));
    }
    displayed_width_ = line.size();
    fmt::print(stream_, "\r{}", line);
  } else if (progress.seconds - last_line_seconds_ >=
             std::clamp(last_line_seconds_, kMinSecondsBetweenLines, kMaxSecondsBetweenLines)) {
    last_line_seconds_ = progress.seconds;
    fmt::print(stream_, "{}\n", FormatProgress(progress));
  }
}

}  // namespace autoscan
