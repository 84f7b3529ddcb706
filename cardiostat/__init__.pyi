from .calculator.risk import calculator as calculator
from .core.errors import (
    CardiostatError as CardiostatError,
    DataError as DataError,
    FileError as FileError,
    FormulaError as FormulaError,
    OptionError as OptionError,
)
from .core.finding import Finding as Finding
from .core.result import Result as Result
from .core.style import style as style
from .core.table import Table as Table
from .core.version import __version__ as __version__
from .data import datasets as datasets
from .data.chained import mice as mice
from .data.codebook import Codebook as Codebook
from .data.cohort import Cohort as Cohort
from .data.column_file import scan_parquet as scan_parquet
from .data.imputed import as_imputed as as_imputed
from .data.readers import read_data as read_data
from .data.survey import svydesign as svydesign
from .data.variable import Variable as Variable
from .describe.association_tests import (
    chisq_test as chisq_test,
    cor_test as cor_test,
    cramers_v as cramers_v,
    fisher_test as fisher_test,
    mcnemar_test as mcnemar_test,
)
from .describe.audit import audit as audit
from .describe.counts import (
    diagnostic_accuracy as diagnostic_accuracy,
    mantelhaen_test as mantelhaen_test,
    two_by_two as two_by_two,
)
from .describe.location_tests import (
    cohens_d as cohens_d,
    hedges_g as hedges_g,
    kruskal_test as kruskal_test,
    oneway_test as oneway_test,
    t_test as t_test,
    wilcox_test as wilcox_test,
)
from .describe.pictures import (
    plot_bars as plot_bars,
    plot_box as plot_box,
    plot_correlation as plot_correlation,
    plot_histogram as plot_histogram,
    plot_missing as plot_missing,
    plot_swarm as plot_swarm,
    plot_violin as plot_violin,
)
from .describe.propensity import propensity_weights as propensity_weights
from .describe.ranking import rank_features as rank_features
from .describe.roc import roc as roc, roc_test as roc_test
from .describe.survival import incidence_rate as incidence_rate, survdiff as survdiff, survfit as survfit
from .describe.table1 import table1 as table1
from .extract.images.features import extract_images as extract_images
from .extract.images.frames import read_frames as read_frames
from .extract.images.segmenter import train_segmenter as train_segmenter
from .extract.images.simulation import simulate_echo as simulate_echo
from .extract.notes import extract_text as extract_text, text_matches as text_matches
from .models.checks import check_model as check_model
from .models.cox import cox_zph as cox_zph, coxph as coxph
from .models.e_value import e_value as e_value
from .models.glm import glm as glm
from .models.several import anova as anova, model_table as model_table
from .models.subgroups import subgroups as subgroups
from .models.table2 import table2 as table2
from .predict.comparison import compare_models as compare_models
from .predict.explanation import explain as explain
from .predict.learners import learner as learner
from .predict.predictor import fit_model as fit_model
from .predict.protocols import side_by_side as side_by_side
from .predict.recipe import Recipe as Recipe, recipe as recipe
from .predict.resampling import (
    bootstraps as bootstraps,
    holdout as holdout,
    leave_site_out as leave_site_out,
    vfold as vfold,
)
from .predict.sample_size import sample_size as sample_size
from .predict.selection.result import select_features as select_features
from .predict.validation import validate as validate
from .report.analysis import analyze as analyze
from .report.document import Report as Report, report as report
from .stats.multiplicity import p_adjust as p_adjust
from .tables.editing import merge_tables as merge_tables, stack_tables as stack_tables
from .tables.frames import as_table as as_table
