"""The scikit-learn classes and functions that a model file may name.

Before adding one, read what it does at prediction. If it passes its state to compiled code, give
it a check in `soundness`. Never remove one: old files need it.
"""

Name = tuple[str, str]


def _names(by_module: dict[str, str]) -> frozenset[Name]:
    return frozenset(
        (f"sklearn.{module}", name) for module, names in by_module.items() for name in names.split()
    )


_BOOSTING = "ensemble._hist_gradient_boosting"

_PREDICTORS = {
    "calibration": "CalibratedClassifierCV",
    "compose._target": "TransformedTargetRegressor",
    "cross_decomposition._pls": "CCA PLSCanonical PLSRegression",
    "discriminant_analysis": "LinearDiscriminantAnalysis QuadraticDiscriminantAnalysis",
    "dummy": "DummyClassifier DummyRegressor",
    "ensemble._bagging": "BaggingClassifier BaggingRegressor",
    "ensemble._forest": """ExtraTreesClassifier ExtraTreesRegressor
        RandomForestClassifier RandomForestRegressor""",
    "ensemble._gb": "GradientBoostingClassifier GradientBoostingRegressor",
    f"{_BOOSTING}.gradient_boosting": """HistGradientBoostingClassifier
        HistGradientBoostingRegressor""",
    "ensemble._weight_boosting": "AdaBoostClassifier AdaBoostRegressor",
    "gaussian_process._gpc": "GaussianProcessClassifier",
    "gaussian_process._gpr": "GaussianProcessRegressor",
    "isotonic": "IsotonicRegression",
    "kernel_ridge": "KernelRidge",
    "linear_model._base": "LinearRegression",
    "linear_model._bayes": "ARDRegression BayesianRidge",
    "linear_model._coordinate_descent": """ElasticNet ElasticNetCV Lasso LassoCV
        MultiTaskElasticNet MultiTaskElasticNetCV MultiTaskLasso MultiTaskLassoCV""",
    "linear_model._glm.glm": "GammaRegressor PoissonRegressor TweedieRegressor",
    "linear_model._huber": "HuberRegressor",
    "linear_model._least_angle": "Lars LarsCV LassoLars LassoLarsCV LassoLarsIC",
    "linear_model._logistic": "LogisticRegression LogisticRegressionCV",
    "linear_model._omp": "OrthogonalMatchingPursuit OrthogonalMatchingPursuitCV",
    "linear_model._passive_aggressive": "PassiveAggressiveClassifier PassiveAggressiveRegressor",
    "linear_model._perceptron": "Perceptron",
    "linear_model._quantile": "QuantileRegressor",
    "linear_model._ransac": "RANSACRegressor",
    "linear_model._ridge": "Ridge RidgeCV RidgeClassifier RidgeClassifierCV",
    "linear_model._stochastic_gradient": "SGDClassifier SGDRegressor",
    "linear_model._theil_sen": "TheilSenRegressor",
    "multiclass": "OneVsOneClassifier OneVsRestClassifier",
    "naive_bayes": "BernoulliNB CategoricalNB ComplementNB GaussianNB MultinomialNB",
    "neighbors._classification": "KNeighborsClassifier RadiusNeighborsClassifier",
    "neighbors._nearest_centroid": "NearestCentroid",
    "neighbors._regression": "KNeighborsRegressor RadiusNeighborsRegressor",
    "neural_network._multilayer_perceptron": "MLPClassifier MLPRegressor",
    "pipeline": "Pipeline",
    "semi_supervised._label_propagation": "LabelPropagation LabelSpreading",
    "semi_supervised._self_training": "SelfTrainingClassifier",
    "svm._classes": "LinearSVC LinearSVR NuSVC NuSVR SVC SVR",
    "tree._classes": """DecisionTreeClassifier DecisionTreeRegressor
        ExtraTreeClassifier ExtraTreeRegressor""",
}

_TRANSFORMERS = {
    "compose._column_transformer": "ColumnTransformer",
    "decomposition._pca": "PCA",
    "feature_selection._univariate_selection": "SelectKBest",
    "impute._base": "SimpleImputer",
    "preprocessing._data": """MaxAbsScaler MinMaxScaler QuantileTransformer RobustScaler
        StandardScaler""",
    "preprocessing._encoders": "OneHotEncoder OrdinalEncoder",
    "preprocessing._function_transformer": "FunctionTransformer",
    "preprocessing._label": "LabelBinarizer LabelEncoder",
}

_INTERNALS = {
    "_loss.link": "HalfLogitLink IdentityLink Interval LogitLink LogLink MultinomialLogit",
    "calibration": "_CalibratedClassifier _SigmoidCalibration _TemperatureScaling",
    f"{_BOOSTING}.predictor": "TreePredictor",
    "gaussian_process._gpc": "_BinaryGaussianProcessClassifierLaplace",
    "multiclass": "_ConstantPredictor",
    "neighbors._unsupervised": "NearestNeighbors",
}

_LOSSES = {
    "_loss.loss": """AbsoluteError ExponentialLoss HalfBinomialLoss HalfGammaLoss
        HalfMultinomialLoss HalfPoissonLoss HalfSquaredError HalfTweedieLoss
        HalfTweedieLossIdentity HuberLoss PinballLoss"""
}

_KERNELS = {
    "gaussian_process.kernels": """ConstantKernel DotProduct Matern Product RationalQuadratic RBF
        Sum WhiteKernel"""
}

OBJECTS = _names(_PREDICTORS) | _names(_TRANSFORMERS) | _names(_INTERNALS)

# Callable, or safe only behind their owner's check: allowed under these attributes alone.
CONFINED_OBJECTS: dict[Name, tuple[str, ...]] = {
    **dict.fromkeys(_names(_LOSSES), ("_loss", "_base_loss")),
    **dict.fromkeys(_names(_KERNELS), ("kernel", "kernel_", "k1", "k2")),
    (f"sklearn.{_BOOSTING}.binning", "_BinMapper"): ("_bin_mapper",),
}

SCORE_FUNCTIONS = _names(
    {
        "feature_selection._univariate_selection": "chi2 f_classif f_regression r_regression",
        "feature_selection._mutual_info": "mutual_info_classif mutual_info_regression",
    }
)
