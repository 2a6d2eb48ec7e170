#include "analyze/assets.h"

#define FILE_OF(name) ".incbin \"analyze/page/" name "\"\n"
#define ASSET(symbol, files)                                                  \
    __asm__(".pushsection .rodata\n.global " #symbol "\n" #symbol ":\n" files \
            ".byte 0\n.popsection")

ASSET(asset_page_html, FILE_OF("page.html"));
// clang-format off
ASSET(asset_page_css,
      FILE_OF("page.css")
      FILE_OF("opening.css")
      FILE_OF("many.css")
      FILE_OF("flame.css")
      FILE_OF("tables.css")
      FILE_OF("selection.css")
      FILE_OF("timeline.css"));
/* One script, in which a file's top level may use only the files above it. */
ASSET(asset_script,
      FILE_OF("common.js")
      FILE_OF("copy.js")
      FILE_OF("table_tools.js")
      FILE_OF("steps.js")
      FILE_OF("selection.js")
      FILE_OF("time_window.js")
      FILE_OF("selection_bar.js")
      FILE_OF("address.js")
      FILE_OF("time_series.js")
      FILE_OF("time_view.js")
      FILE_OF("time_figures.js")
      FILE_OF("step_chart.js")
      FILE_OF("time_charts.js")
      FILE_OF("lane_list.js")
      FILE_OF("lanes.js")
      FILE_OF("time_tips.js")
      FILE_OF("time_gestures.js")
      FILE_OF("timeline.js")
      FILE_OF("ledgers.js")
      FILE_OF("stacks.js")
      FILE_OF("table_rules.js")
      FILE_OF("live_tables.js")
      FILE_OF("holders.js")
      FILE_OF("stack_nodes.js")
      FILE_OF("flame_folding.js")
      FILE_OF("flame_search.js")
      FILE_OF("flame_view.js")
      FILE_OF("flame_measure.js")
      FILE_OF("flame_change.js")
      FILE_OF("flame_graph.js")
      FILE_OF("flame_details.js")
      FILE_OF("flame_controls.js")
      FILE_OF("hot_ranking.js")
      FILE_OF("hot_table.js")
      FILE_OF("flame.js")
      FILE_OF("as_commands.js")
      FILE_OF("scope.js")
      FILE_OF("budget_window.js")
      FILE_OF("evidence.js")
      FILE_OF("budget.js")
      FILE_OF("following.js")
      FILE_OF("contents.js")
      FILE_OF("opening.js")
      FILE_OF("rank_table.js")
      FILE_OF("timer_table.js")
      FILE_OF("job.js")
      FILE_OF("main.js"));
// clang-format on
