PIPELINES = [
    "gaussian --sigma 1,2mm,3 --order=1 --mode wrap --dtype uint8 ! threshold --above otsu",
    "median --radius 1 --axes yx --cval -3 ! histogram --bins 4 --range 0,9",
    "clip 0 5 ! astype float32 ! calc a+b --b 2",
]


def seed(folder):
    for i, text in enumerate(PIPELINES):
        (folder / str(i)).write_text(text.replace(" ", "\n"))
