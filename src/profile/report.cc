#include "profile/report.h"

#include <algorithm>

#include "base/fail.h"
#include "plan/explain.h"
#include "profile/outline.h"
#include "profile/report_style.h"
#include "profile/wording.h"

namespace feedline {
namespace {

// All text reaches the page through this. None goes into an attribute.
std::string as_html(std::string_view given) {
  constexpr size_t kLongestText = 1000;
  std::string html;
  for (const char each : wording::shown(given, kLongestText)) {
    switch (each) {
      case '&':
        html += "&amp;";
        break;
      case '<':
        html += "&lt;";
        break;
      case '>':
        html += "&gt;";
        break;
      default:
        html += each;
    }
  }
  return html;
}

std::string size_of(int64_t bytes) { return wording::size(static_cast<double>(bytes)); }

class ReportPage {
 public:
  explicit ReportPage(const Profile& profile) : profile_(profile), stats_(profile.stats) {
    for (const StageStats& stage : stats_.stages) work_ += stage.seconds;
  }

  std::string write() && {
    add("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
        "style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<title>Feedline report</title>\n<style>{}</style>\n</head>\n<body>",
        kReportStyle);
    add("<h1>Feedline report</h1>\n<p><code>{}</code></p>", as_html(outline(*profile_.plan)));
    add_bottleneck();
    add_totals();
    add_waiting();
    add_stages();
    add_plan();
    add("</body>\n</html>");
    return std::move(page_);
  }

 private:
  template <class... Args>
  void add(detail::FormatString<Args...> format, const Args&... args) {
    page_ += text<Args...>(format, args...);
    page_ += '\n';
  }

  void add_bottleneck() {
    const Bottleneck& found = stats_.bottleneck;
    const bool has_stage = !found.stage.empty();
    add("<section id=\"bottleneck\"{}>", has_stage ? " class=\"found\"" : "");
    add("<h2>{}{}</h2>", has_stage ? "Bottleneck: " : "No stage is a bottleneck",
        as_html(wording::shown(found.stage)));
    add("<p>{}</p>\n<h3>What to do</h3>\n<ol>", as_html(found.summary));
    for (const std::string& advice : found.advice) add("<li>{}</li>", as_html(advice));
    add("</ol>\n</section>");
  }

  double share_of_run(double amount) const {
    return stats_.seconds > 0 ? amount / stats_.seconds : 0;
  }

  void add_totals() {
    const auto tile = [&](const char* name, const std::string& value, const std::string& more) {
      add("<div><dt>{}</dt><dd>{}<small>{}</small></dd></div>", name, value, more);
    };
    const double rate = share_of_run(static_cast<double>(profile_.waits.delivered));
    add("<dl id=\"totals\">");
    tile("Elements", wording::number(profile_.waits.delivered),
         (rate < 100 ? text("{:.3g}", rate) : wording::number(static_cast<int64_t>(rate))) +
             " a second");
    tile("Elapsed", wording::duration(stats_.seconds),
         "first after " + wording::duration(profile_.waits.first_wait));
    tile("Waiting", wording::percent(share_of_run(stats_.wait_seconds)),
         wording::duration(stats_.wait_seconds));
    tile("Work", wording::duration(work_),
         profile_.workers > 0 ? "with " + wording::counted(profile_.workers, "worker")
                              : "with " + wording::counted(profile_.threads, "compute thread"));
    tile("Most read ahead", size_of(stats_.peak_buffered_bytes),
         "the budget is " + size_of(stats_.ram_budget));
    add("</dl>");
  }

  void add_waiting() {
    const WaitHistory& waits = profile_.waits;
    if (waits.waited_in_slice.empty()) return;
    add("<section id=\"waiting\">\n<h2>Waiting over time</h2>");
    add("<p class=\"note\">The share of each {} that your loop spent in next() with no element "
        "ready. It may help to compute meanwhile, which still counts as waiting.</p>",
        wording::duration(waits.slice_seconds));
    add("<div class=\"chart\">\n<div class=\"scale\"><span>100%</span><span>50%</span>"
        "<span>0%</span></div>");
    const double width = waits.seconds / waits.slice_seconds;
    add("<svg viewBox=\"0 0 {:.3f} 100\" preserveAspectRatio=\"none\" role=\"img\" "
        "aria-label=\"Waiting over time\">",
        width);
    for (int slice = 0; const double waited : waits.waited_in_slice) {
      const double start = slice * waits.slice_seconds;
      const double length = std::min(waits.slice_seconds, waits.seconds - start);
      if (waited > 0 && length > 0) {
        const double share = std::min(waited / length, 1.0);
        add("<rect x=\"{}\" y=\"{:.1f}\" width=\"1\" height=\"{:.1f}\">"
            "<title>{} at {}</title></rect>",
            slice, 100 * (1 - share), 100 * share, wording::percent(share),
            wording::duration(start));
      }
      ++slice;
    }
    add("<line x1=\"0\" y1=\"50\" x2=\"{:.3f}\" y2=\"50\"></line>\n</svg>", width);
    add("<div class=\"axis\"><span>0 s</span><span>{}</span><span>{}</span></div>",
        wording::duration(waits.seconds / 2), wording::duration(waits.seconds));
    add("</div>\n</section>");
  }

  // Of a stage or an op. It leaves the row open.
  template <class Counted>
  void add_counters(const Counted& counted, int64_t timed, int64_t computed,
                    std::string_view classes) {
    const double share = work_ > 0 ? counted.seconds / work_ : 0;
    const auto elements = static_cast<double>(timed);
    const bool has_bytes = counted.bytes > 0;
    add(R"(<tr class="{}"><th scope="row">{}</th>)", classes, as_html(counted.name));
    add(R"(<td>{:.1f}%<span class="bar"><span style="width:{:.1f}%"></span></span></td>)",
        100 * share, 100 * share);
    add("<td>{}</td><td>{}</td><td>{}</td><td>{}</td><td>{}</td>",
        wording::duration(counted.seconds), wording::number(counted.elements),
        elements > 0 && counted.seconds > 0 ? wording::duration(counted.seconds / elements) : "",
        has_bytes ? size_of(counted.bytes) : "",
        has_bytes && computed > 0
            ? wording::size(static_cast<double>(counted.bytes) / static_cast<double>(computed))
            : "");
  }

  void add_stages() {
    const Bottleneck& found = stats_.bottleneck;
    const bool has_faults = std::ranges::any_of(stats_.stages, &StageStats::faults);
    add("<section id=\"stages\">\n<h2>Time and memory</h2>\n<div class=\"scroll\">\n<table>");
    add("<thead><tr><th>Stage, and its ops</th><th>Share of work</th><th>Time</th>"
        "<th>Elements</th><th>Time each</th><th>Bytes made</th><th>Bytes each</th>"
        "<th>Most ahead</th>{}</tr></thead>\n<tbody>",
        has_faults ? "<th>Faults</th>" : "");
    for (size_t i = 0; i < stats_.stages.size(); ++i) {
      const StageStats& stage = stats_.stages[i];
      const bool is_blamed = stage.name == found.stage;
      const int64_t computed = profile_.stages[i].computed;
      // A stage with no ops spends time on all that it passes on.
      add_counters(stage, stage.ops.empty() ? stage.elements : computed, computed,
                   is_blamed && found.op.empty() ? "stage hot" : "stage");
      add("<td>{}</td>{}</tr>",
          stage.peak_buffered_bytes > 0 ? size_of(stage.peak_buffered_bytes) : "",
          has_faults ? text("<td>{}</td>", wording::number(stage.faults)) : "");
      for (const OpStats& op : stage.ops) {
        add_counters(op, op.elements, op.elements,
                     is_blamed && op.name == found.op ? "op hot" : "op");
        add("<td></td>{}</tr>", has_faults ? "<td></td>" : "");
      }
    }
    add("</tbody>\n</table>\n</div>");
    add("<p class=\"note\">Times are summed over threads. They include waiting for a core, for a "
        "read or for the GIL, and those of short calls come from samples. Ops joined by + run as "
        "one pass, which counts for the last of the maps that it covers. A stage's elements are "
        "those that it passed on, even if they were never computed. \"Most ahead\" is the most "
        "memory that was computed ahead for a stage, and in the last row for your loop. Caches and "
        "shuffle buffers are not in it.</p>");
    if (profile_.workers > 0) {
      add("<p class=\"note\">What the workers computed is included. Starting them, and sending "
          "them work and getting results back, count for no stage, and their memory is not "
          "shown.</p>");
    }
    add("</section>");
  }

  void add_plan() {
    constexpr size_t kDeepestIndent = 6;
    add("<section id=\"plan\">\n<h2>Plan</h2>\n<div class=\"scroll\">\n<table>");
    add("<thead><tr><th>Stage</th><th>Length</th><th class=\"text\">Element</th>"
        "<th class=\"text\">How it runs</th></tr></thead>\n<tbody>");
    for (const PlanRow& row : plan_rows(*profile_.plan, profile_.optimize)) {
      add("<tr{}><th scope=\"row\" style=\"padding-left:{}.5rem\">{} {}</th><td>{}</td>"
          "<td class=\"text\"><code>{}</code></td><td class=\"text\">{}</td></tr>",
          row.number < 0 ? " class=\"hint\"" : "", std::min(row.depth, kDeepestIndent),
          as_html(row.label), as_html(row.arguments), row.length, as_html(row.element),
          as_html(row.how_it_runs));
    }
    add("</tbody>\n</table>\n</div>\n</section>");
  }

  const Profile& profile_;
  const Stats& stats_;
  double work_ = 0;
  std::string page_;
};

}  // namespace

std::string report_page(const Profile& profile) { return ReportPage(profile).write(); }

}  // namespace feedline
