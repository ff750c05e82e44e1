"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def option(panel: str, metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel=panel, show_default=False)


Files = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE...",
        help="CSV, TSV, Excel, Parquet, JSON, JSON Lines, SPSS, .txt, .npy or .npz, or a folder of Parquet files. "
        "Several files with the same columns are read as one.",
    ),
]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model.moim, or the folder that holds it.")]
Results = Annotated[Path, typer.Argument(metavar="DIR", help="A folder that moim analyze or moim assign wrote.")]
Folder = Annotated[
    Path | None, option("Output", "DIR", "Where results go. By default a folder named after FILE.", "--output", "-o")
]
Format = Annotated[
    str | None, option("Output", "KIND", "csv, tsv, xlsx, parquet, json or jsonl. By default FILE's.", "--format")
]
Lang = Annotated[str | None, option("Output", "ko|en", "The report's language. By default the data's.", "--lang")]
Level = Annotated[str | None, option("Groups", "LEVEL", "coarse, recommended or fine.", "--level")]
Sheet = Annotated[
    str | None, option("Input", "NAME", "The sheet of a workbook, or the array of an .npz file.", "--sheet")
]
Encoding = Annotated[
    str | None, option("Input", "NAME", "The encoding of a text file, if it is misread.", "--encoding")
]
HeaderRow = Annotated[
    int | None, option("Input", "N", "The row with the columns' names, or 0 if there is none.", "--header-row")
]
Vectors = Annotated[Path | None, option("Comments", "FILE", "Your own embedding of each row, as .npy.", "--vectors")]
Scheduler = Annotated[
    str | None, option("Input", "ADDRESS", "Run a Parquet folder on Dask: local, or an address.", "--scheduler")
]
By = Annotated[list[str] | None, option("Output", "COL", "Compare the groups by this column, such as a store.", "--by")]
Period = Annotated[str | None, option("Output", "UNIT", "Of trends: day, week, month, quarter or year.", "--period")]
Copy = Annotated[Path | None, option("Options", "FILE", "Save here and leave MODEL as it is.", "--output", "-o")]
