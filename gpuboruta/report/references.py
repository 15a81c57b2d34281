"""The sources of the methods, for the methods paragraph. docs/references.md lists the same."""

REFERENCES = {
    "Alfaro et al. 2013": "Alfaro E, Gamez M, Garcia N (2013). adabag: an R package for classification with boosting "
    "and bagging. Journal of Statistical Software 54(2), 1-35. doi:10.18637/jss.v054.i02",
    "Altmann et al. 2010": "Altmann A, Tolosi L, Sander O, Lengauer T (2010). Permutation importance: a corrected "
    "feature importance measure. Bioinformatics 26(10), 1340-1347. doi:10.1093/bioinformatics/btq134",
    "Benjamini and Hochberg 1995": "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical "
    "and powerful approach to multiple testing. Journal of the Royal Statistical Society, Series B 57(1), 289-300. "
    "doi:10.1111/j.2517-6161.1995.tb02031.x",
    "Breiman 2001": "Breiman L (2001). Random forests. Machine Learning 45(1), 5-32. doi:10.1023/A:1010933404324",
    "Chen and Guestrin 2016": "Chen T, Guestrin C (2016). XGBoost: a scalable tree boosting system. Proceedings of "
    "the 22nd ACM SIGKDD Conference, 785-794. doi:10.1145/2939672.2939785",
    "Cox 1972": "Cox DR (1972). Regression models and life-tables. Journal of the Royal Statistical Society, Series B "
    "34(2), 187-202. doi:10.1111/j.2517-6161.1972.tb00899.x",
    "Friedman 2001": "Friedman JH (2001). Greedy function approximation: a gradient boosting machine. Annals of "
    "Statistics 29(5), 1189-1232. doi:10.1214/aos/1013203451",
    "Geurts et al. 2006": "Geurts P, Ernst D, Wehenkel L (2006). Extremely randomized trees. Machine Learning 63(1), "
    "3-42. doi:10.1007/s10994-006-6226-1",
    "Janitza et al. 2018": "Janitza S, Celik E, Boulesteix AL (2018). A computationally fast variable importance test "
    "for random forests for high-dimensional data. Advances in Data Analysis and Classification 12(4), 885-915. "
    "doi:10.1007/s11634-016-0276-4",
    "Ke et al. 2017": "Ke G, Meng Q, Finley T, et al. (2017). LightGBM: a highly efficient gradient boosting decision "
    "tree. Advances in Neural Information Processing Systems 30, 3146-3154.",
    "Kursa and Rudnicki 2010": "Kursa MB, Rudnicki WR (2010). Feature selection with the Boruta package. Journal of "
    "Statistical Software 36(11), 1-13. doi:10.18637/jss.v036.i11",
    "Lundberg et al. 2020": "Lundberg SM, Erion G, Chen H, et al. (2020). From local explanations to global "
    "understanding with explainable AI for trees. Nature Machine Intelligence 2(1), 56-67. "
    "doi:10.1038/s42256-019-0138-9",
    "Nembrini et al. 2018": "Nembrini S, Koenig IR, Wright MN (2018). The revival of the Gini importance? "
    "Bioinformatics 34(21), 3711-3718. doi:10.1093/bioinformatics/bty373",
    "Prokhorenkova et al. 2018": "Prokhorenkova L, Gusev G, Vorobev A, Dorogush AV, Gulin A (2018). CatBoost: unbiased "
    "boosting with categorical features. Advances in Neural Information Processing Systems 31.",
    "Szymczak et al. 2016": "Szymczak S, Holzinger E, Dasgupta A, et al. (2016). r2VIM: a new variable selection "
    "method for random forests in genome-wide association studies. BioData Mining 9(1), 7.",
    "Wilson 2019": "Wilson DJ (2019). The harmonic mean p-value for combining dependent tests. Proceedings of the "
    "National Academy of Sciences 116(4), 1195-1200. doi:10.1073/pnas.1814092116",
}
"""By the short form in which a text cites them."""


def cited_in(text: str) -> list[str]:
    return [reference for short, reference in REFERENCES.items() if short in text]
