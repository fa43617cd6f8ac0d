"""The public files that the judge is fitted to and measured on, pinned by commit and checksum."""

from posterior_gan.common.downloads import Download


def _on_github(
    repository: str, commit: str, path: str, sha256: str, size: str, name: str = ""
) -> Download:
    url = f"https://raw.githubusercontent.com/{repository}/{commit}/{path}"
    return Download(url, name or path.rpartition("/")[2], sha256, size)


# Huang, Ye, Qin, Lin and Liang, 2020.
GRADE = _on_github(
    "li3cmz/GRADE",
    "c6cec028e1b4495a388f1c181b10221e4d0c5955",
    "evaluation/human_score/human_judgement.json",
    "442ff57e0b980ebf820528e952b3e0722eed31fc97debeb88b61ea72efedc83b",
    "459 kB",
)
# Gupta and others, 2019.
GUPTA = _on_github(
    "prakharguptaz/multirefeval",
    "2a4b5440e21dba518dffd6d535dfb1450ab9c4a7",
    "multiref-dataset/mturk_rating_processed_output.csv",
    "55a7c5c01b22ebfed631b28eb0e658eaa9a300a05ef95c09a26853ba6eb45c37",
    "278 kB",
)
# Pang and others, 2020.
PANG = _on_github(
    "alexzhou907/dialogue_evaluation",
    "d7f08e0e1d2ce9cdd422b3a6c6c02adccfbfea27",
    "context_data_release.csv",
    "05456ad4832238c7f60b248b6485af41b5184735c996406fdf40635b688d9cde",
    "31 kB",
)
# Mehri and Eskenazi, 2020, in a copy of DSTC10's layout.
FED = _on_github(
    "Jeiyoon/dstc10",
    "ca5ec03881c6ee35bba7d4511064417d723eea14",
    "dev_dataset/fed-turn_eval.json",
    "9feb0d8911d0b85bcc69f3f011f1e5bb24ac9be403298aedf10a0df601e8c3db",
    "731 kB",
)
USR_PERSONA = _on_github(
    "Jeiyoon/dstc10",
    "ca5ec03881c6ee35bba7d4511064417d723eea14",
    "dev_dataset/persona-usr_eval.json",
    "a9ec370dec3ae60aa8f2f4f1d40041661c6060ea1e6a89e23c12df08ba663fab",
    "478 kB",
)
USR_TOPICAL = _on_github(
    "Jeiyoon/dstc10",
    "ca5ec03881c6ee35bba7d4511064417d723eea14",
    "dev_dataset/topical-usr_eval.json",
    "936a0963c6476bd29edb5710f6f6b510ae450e174655773f9d5a2ce18dd96ad3",
    "879 kB",
)
# Higashinaka and others, 2017. MIT.
DBDC3 = _on_github(
    "dbd-challenge/dbdc3",
    "c0927f91fc59dedfcf3d4986502d65a93e8fa28e",
    "docs/data/DBDC3.zip",
    "736229795dc3732f8e6bb421f094dc820ef944fef9d9d320d4110ef992b60e85",
    "3.6 MB",
)
# Ghazarian and others, 2022. CC BY 4.0.
CONTURE = _on_github(
    "alexa/conture",
    "fab26235f33db54d0b2b5dcb1793d04fd12f512e",
    "data/data.json",
    "694e47de0abcffab6a4032171f2d493a5bf7d7b5d45876e1685c2819622853b8",
    "394 kB",
    "conture.json",
)
# Finch and others, 2023.
ABC_EVAL = _on_github(
    "emorynlp/GPT-ABCEval",
    "9be657430765aaa93d6c2bb28683cb96cf3268df",
    "outputs/behavior-classification-results.json",
    "695950269e417cddefd88261f2cbfc35611525892dea29fa0a06b8374c314f8c",
    "1.4 MB",
)
# Dinan and others, 2019.
CONVAI2 = _on_github(
    "DeepPavlov/convai",
    "54d921f99606960941ece4865a396925dfc264f4",
    "data/data_volunteers.json",
    "eb6e11a125fa22ffe7eb35ba3356cad3f395db51bd523ea2bdea2a91da6886a2",
    "2.6 MB",
)
# Sun and others, 2021 (USS).
MULTIWOZ = _on_github(
    "sunnweiwei/user-satisfaction-simulation",
    "8ba06bd92570fd94d3ec0cb828aad45172be71b2",
    "dataset/MWOZ.txt",
    "32b654c702828bbcef0d9b7b63c096c1b464037a2c4f957cf3d7ec620c6170c8",
    "2.1 MB",
)
CCPE = _on_github(
    "sunnweiwei/user-satisfaction-simulation",
    "8ba06bd92570fd94d3ec0cb828aad45172be71b2",
    "dataset/CCPE.txt",
    "ee6e268f85a7fd25acfa97cf1c5bb9b8c8e86f20dff096535dd46296a036bba9",
    "1.2 MB",
)
REDIAL = _on_github(
    "sunnweiwei/user-satisfaction-simulation",
    "8ba06bd92570fd94d3ec0cb828aad45172be71b2",
    "dataset/ReDial.txt",
    "b875bc656ed2e7ca12dfd966e026b2393f86e6915e8fdaf1e287ac2eb1c1b0f2",
    "1.1 MB",
)
# Bai and others, 2024. Apache 2.0.
MT_BENCH_101 = _on_github(
    "mtbench101/mt-bench-101",
    "bc18b3e2c18c99164e11528f1a79c92083db5953",
    "data/subjective/mtbench101.jsonl",
    "1a1e433acf7e2ef013b5001b60fd8e48bc3e4202460727e25b2ea8575aae7d80",
    "1.9 MB",
)
