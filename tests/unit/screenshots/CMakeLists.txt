perfowl_unit_test(screenshots services_screenshots ZLIB::ZLIB)
add_dependencies(screenshots_test perfowld)
