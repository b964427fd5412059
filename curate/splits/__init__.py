"""Who goes on which side, and the proof that nothing leaks between sides.

Working columns start with an underscore, which no label can.
"""
