"""The equations of motion: a rigid body in the road's plane, on four wheels, with an engine.

Start at `stepping._take_step`. Units are SI, and axes are ISO's: x forwards, y left and z up.
All of it is compiled, and so keeps to the Python that `symbolic.procedures` lists.
"""
