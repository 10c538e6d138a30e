import signal


def pytest_configure():
    # A job started in the background ignores Ctrl-C, and the tests that send it would never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)
