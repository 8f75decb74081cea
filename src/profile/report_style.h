#pragma once

#include <string_view>

namespace feedline {

inline constexpr std::string_view kReportStyle = R"css(
:root { color-scheme: light dark; --page: #fff; --panel: #f4f6f8; --ink: #1b2129; --faint: #59636f;
  --line: #d8dde3; --bar: #3b73b9; --hot: #c2480f; --warm: #fdf1e8; --good: #1f7a45; }
@media (prefers-color-scheme: dark) {
  :root { --page: #14171c; --panel: #1e232a; --ink: #e4e8ed; --faint: #9ba6b3; --line: #343c46;
    --bar: #6ea3e5; --hot: #f58e55; --warm: #33251c; --good: #5cc489; }
}
* { box-sizing: border-box; }
body { margin: 0 auto; padding: 1.5rem 1rem 3rem; max-width: 66rem; background: var(--page);
  color: var(--ink); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 1.5rem; }
h2 { margin: 2rem 0 .5rem; font-size: 1.1rem; }
p { margin: .5rem 0; }
code, tbody th { font-family: ui-monospace, monospace; font-size: .87rem; }
.note, dt, thead th, .axis, .scale, small { color: var(--faint); font-size: .85rem; }
#bottleneck { margin-top: 1.25rem; padding: .9rem 1rem; background: var(--panel);
  border-left: 4px solid var(--good); }
#bottleneck.found { background: var(--warm); border-color: var(--hot); }
#bottleneck h2 { margin: 0; }
#bottleneck h3 { margin: 1rem 0 0; font-size: 1rem; }
ol { margin: .25rem 0 0; padding-left: 1.4rem; }
li { margin-top: .35rem; }
dl { display: grid; grid-template-columns: repeat(auto-fit, minmax(9rem, 1fr)); gap: .6rem;
  margin: 1rem 0 0; }
dl div { padding: .5rem .75rem; background: var(--panel); }
dd { margin: 0; font-size: 1.2rem; font-weight: 600; }
dd small { display: block; font-weight: 400; }
.chart { display: grid; grid-template-columns: auto 1fr; column-gap: .5rem; white-space: nowrap; }
.scale, .axis { display: flex; justify-content: space-between; }
.scale { flex-direction: column; text-align: right; line-height: 1; }
.axis { grid-column: 2; }
svg { display: block; width: 100%; height: 9rem; background: var(--panel); }
svg rect { fill: var(--hot); fill-opacity: .6; shape-rendering: crispEdges; }
svg line { stroke: var(--faint); stroke-dasharray: 2 4; vector-effect: non-scaling-stroke; }
.scroll { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .5rem; text-align: right; vertical-align: top; font-weight: 400; }
td, thead th { white-space: nowrap; }
th:first-child { min-width: 9rem; text-align: left; }
tbody tr { border-top: 1px solid var(--line); }
tr.op { border-top: 0; }
tr.op th { padding-left: 1.6rem; }
tr.op, tr.hint { color: var(--faint); }
tr.hot { background: var(--warm); color: var(--ink); }
tr.hot th { font-weight: 700; }
.bar { display: inline-block; width: 5rem; height: .6rem; margin-left: .5rem;
  background: var(--line); }
.bar span { display: block; height: 100%; background: var(--bar); }
.hot .bar span { background: var(--hot); }
#plan .text { min-width: 10rem; text-align: left; white-space: normal; }
@media (max-width: 40rem) { .bar { width: 2rem; } th, td { padding: .3rem; } }
)css";

}  // namespace feedline
