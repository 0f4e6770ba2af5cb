EXPRESSIONS = ["a + 1", "where(a > 2.5e0, sqrt(a), -a) ** 2", "(a // 3) % 2 == 0 | ~(a < 1)"]


def seed(folder):
    for i, text in enumerate(EXPRESSIONS):
        (folder / str(i)).write_text(text)
