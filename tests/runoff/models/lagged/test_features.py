import numpy as np
import pandas as pd

from seuil.runoff.models.lagged.features import LagFeature, LagFeatureTransformer


def test_lags_and_moving_averages_match_pandas():
    signal = pd.Series(np.random.default_rng(0).gamma(1, 3, 300))
    features = [LagFeature(signal=0, lag=2), LagFeature(signal=0, span=10, use_sqrt=True)]
    signals = [signal.to_numpy()[:, None]]
    transformer, x = LagFeatureTransformer.fit(features, signals, np.arange(300))
    padded = pd.concat([pd.Series([signal.mean()]), signal])
    expected = np.c_[
        signal.shift(2, fill_value=signal.mean()),
        np.sqrt(padded.ewm(alpha=0.1, adjust=False).mean()[1:]),
    ]
    np.testing.assert_allclose(x * transformer.scales + transformer.centres, expected)
    np.testing.assert_allclose(x.std(axis=0), 1)
