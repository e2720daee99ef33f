"""Finds a vehicle's tyres, and its other unknown parameters, from a log of how it moved.

`from_logs.py` is the way in. From there:

    signals                  resamples the logs; road, steering and laps add what they imply
    keys, unknowns           name the unknowns and give their priors, as does axle_curves
    variables, motion        the vehicle's model: its variables, and its equations
    parameters               turns values of the unknowns into that model's parameters
    recurrence, stretches    compile the model, and run it through the log
    estimation               finds the unknowns
    evidence                 their covariance, and runs that were held out
    axles, free_runs, fade   the sets, the verdict and the findings

To fit one more parameter, give it a `Key`, a `Quantity` in `unknowns.py` and a `Fitted` field in
`variables.py`. Fill that field in `parameters.py`, and use it in `motion.py`.
"""
