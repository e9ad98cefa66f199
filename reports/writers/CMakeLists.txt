autoscan_library(reports_writers
  SOURCES
    details.cc
    html.cc
    junit.cc
    markdown.cc
    progress.cc
    report_directory.cc
    report_json.cc
    terminal.cc
  LIBRARIES reports_analysis pugixml::pugixml)
# The scripts are concatenated in this order.
autoscan_embed(reports_writers GetPageFiles
  page/page.html page/page.css
  page/elements.js page/overview.js page/finding.js page/tables.js page/speed.js page/page.js)
autoscan_test(reports_writers_test
  SOURCES
    writers_test.cc
  LIBRARIES reports_writers)
autoscan_pytest(outputs_test.py)
