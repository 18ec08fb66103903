"""From a model and its data to parameters, intervals and contrasts. There are two routes.

One subject at a time, for ``fit`` and ``cross_validation``: ``likelihood`` and ``search`` find the
best parameters, ``intervals`` their profile-likelihood intervals, and ``warnings`` their faults.

All subjects together, for ``effects``, ``study`` (the contrasts) and ``pooling``:

- ``formulas``, ``expressions`` and ``variables`` read a formula, and ``model_frame`` joins it to
  the subjects' rows;
- ``designs`` makes a design matrix of its terms;
- ``behaviour`` regresses the observed stays on that matrix;
- ``hierarchy`` does the same for a model's parameters, through ``coordinates`` and
  ``empirical_bayes``, and ``model_choice`` picks the model;
- ``regression`` gives either result its standard errors, and ``reference_grid`` turns it into cell
  means and contrasts.
"""
