"""An annotator that keeps a parser's process busy for good."""


def spin(page, _):
    while True:
        pass
