tenon_unit_test(link tenon_link)
