"""Prints three-word sentences, each of only odd or only even number words.

    python examples/odd_even.py > numbers.txt
    textmill embed numbers.txt --out numbers --set word2vec.dim=5
    textmill neighbors numbers one --count 4

Nothing tells word2vec about parity, yet the four answers are three, five, seven and nine.
"""

import random

ODD = ["one", "three", "five", "seven", "nine"]
EVEN = ["two", "four", "six", "eight", "ten"]
SENTENCES = 2000

if __name__ == "__main__":
    chance = random.Random(0)
    for _ in range(SENTENCES):
        print(*chance.choices(chance.choice([ODD, EVEN]), k=3))
