/* The page's own files, built into the program. */
#pragma once

extern const char asset_page_html[], asset_page_css[], asset_script[];
