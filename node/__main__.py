"""`python -m node` is the `ringcrawl` command."""

from ringcrawl.node.cli import main

if __name__ == "__main__":
    main()
