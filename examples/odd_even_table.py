"""Prints a table of sentences of three to six number words, labelled odd or even. See odd-even-bigru.yaml."""

import random

WORDS = {"odd": ["one", "three", "five", "seven", "nine"], "even": ["two", "four", "six", "eight", "ten"]}

if __name__ == "__main__":
    chance = random.Random(0)
    print("text,label")
    for label in chance.choices(list(WORDS), k=2000):
        print(" ".join(chance.choices(WORDS[label], k=chance.randint(3, 6))), label, sep=",")
