"""Installs each top-level folder as textmill.<folder>, so that none becomes a top-level module."""

import runpy

from setuptools import find_packages, setup

FOLDERS = ["cli", "components", "config", "formats", "kubeflow", "models", "pipeline", "serving", "transforms"]

setup(
    name="textmill",
    version=runpy.run_path("package/__init__.py")["__version__"],
    description="A TFX pipeline that turns text files into gated, served models",
    python_requires=">=3.11,<3.14",
    packages=["textmill", *(f"textmill.{name}" for name in find_packages() if name.split(".")[0] in FOLDERS)],
    package_dir={"textmill": "package"} | {f"textmill.{folder}": folder for folder in FOLDERS},
    package_data={"textmill.pipeline.analysis": ["*.jinja"]},
    # A library is held to one minor version where we use a private API of it. docs/architecture.md lists those.
    install_requires=[
        "apache-beam==2.79.*",
        "huggingface_hub>=2,<3",
        "importlib_resources",  # TFDS imports it without declaring it
        "jinja2",
        "joblib",
        "keras==3.16.*",
        "matplotlib",
        "ml_dtypes",
        "numpy",
        "openpyxl==3.1.*",
        "optuna",
        "orjson",
        "pandas",
        "prometheus-client",
        "pyarrow",
        "pydantic>=2",
        "python-dateutil",
        "pyyaml",
        "regex",
        "rich",
        "safetensors",
        "scikit-learn",
        "scipy",
        "sentencepiece<0.2.3",  # its later protos need protobuf 7, which TFX does not allow
        "starlette",
        "tensorboard>=2.20,<2.23",
        "tensorflow==2.21.*",
        "tensorflow-datasets>=4.9.10,<5",
        "tensorflow-text==2.21.*",
        "tensorflow-transform==1.21.*",
        "tfx==1.21.*",
        "typer==0.34.*",
        "uvicorn[standard]",
        "xxhash",
    ],
    extras_require={
        "gpu": ["tensorflow[and-cuda]==2.21.*"],
        "dev": [
            "fastapi",
            "flask-cors",
            "gensim",
            "hypothesis",
            "import-linter",
            "moto[s3]",
            "mypy",
            "psutil",
            "pytest",
            "pytest-timeout",
            "pytest-xdist",
            "ruff",
            "tokenizers",
            "types-PyYAML",
            "wrapt",
        ],
        "aws": ["apache-beam[aws]"],
        "kubeflow": ["kfp==2.18.*", "kfp-kubernetes==2.18.*"],
    },
    entry_points={"console_scripts": ["textmill = textmill.cli.main:main"]},
)
