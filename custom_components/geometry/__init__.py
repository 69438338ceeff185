"""Pure functions on arrays and affines. World coordinates are RAS millimetres."""
