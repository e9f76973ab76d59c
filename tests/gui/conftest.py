from support.window import answers, open_window, window  # noqa: F401
