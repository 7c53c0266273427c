"""ministack on loopback, corrected where it differs from AWS in ways that matter to Ringi.

Each patch says in its docstring what it corrects, and has a conformance test in tests/emulator.
"""
