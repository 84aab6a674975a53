"""The code that writes a graph as a Nengo network and runs it on Loihi.

``foveal export`` copies this package into the folder for a board. So it imports nothing else of
foveal, and it runs on Python 3.8 with Nengo 3.2 as well as on ours.
"""
