"""The reports' pictures, as inline SVG."""
