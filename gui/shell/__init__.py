"""The window, its menus, toolbar and docks, and start-up."""
