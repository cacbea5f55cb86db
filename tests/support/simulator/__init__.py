"""Runs the shipped `Core`, `Service` and store on a virtual clock, network and web.

Everything follows from one seed, so a failure replays exactly:

    python -m tests.support.simulator --first 1234 --count 1 --trace
"""
