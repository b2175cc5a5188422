"""The Transform and Trainer code of the stock pipeline, as TFX's tutorials would have one write it."""

import keras
import tensorflow as tf
import tensorflow_transform as tft
from tfx.components.trainer.fn_args_utils import FnArgs
from tfx_bsl.public.tfxio import TensorFlowDatasetOptions

WORDS, LENGTH, BATCH_SIZE, EPOCHS = 10_000, 256, 32, 5


def preprocessing_fn(inputs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
    words = tf.strings.split(tf.strings.lower(inputs["text"][:, 0]))
    ids = 1 + tft.compute_and_apply_vocabulary(words, top_k=WORDS, num_oov_buckets=1)
    return {"ids": ids.to_tensor(shape=[None, LENGTH]), "label": inputs["label"]}


def run_fn(fn_args: FnArgs) -> None:
    graph = tft.TFTransformOutput(fn_args.transform_output)
    options = TensorFlowDatasetOptions(BATCH_SIZE, num_epochs=1, label_key="label")
    training, validation = (
        fn_args.data_accessor.tf_dataset_factory(files, options, graph.transformed_metadata.schema)
        for files in (fn_args.train_files, fn_args.eval_files)
    )
    with tf.distribute.MirroredStrategy().scope():
        ids = keras.Input([LENGTH], dtype="int64", name="ids")
        mean = keras.layers.GlobalAveragePooling1D()(keras.layers.Embedding(WORDS + 2, 16)(ids))
        model = keras.Model({"ids": ids}, keras.layers.Dense(1, "sigmoid")(keras.layers.Dense(16, "relu")(mean)))
        model.compile("adam", "binary_crossentropy", metrics=["accuracy"])
    history = model.fit(training, validation_data=validation, epochs=EPOCHS, verbose=0).history
    print(f'{{"accuracy": {history["val_accuracy"][-1]}}}')

    model.transform = graph.transform_features_layer()

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "examples")])
    def serve(examples: tf.Tensor) -> dict[str, tf.Tensor]:
        features = tf.io.parse_example(examples, {"text": graph.raw_feature_spec()["text"]})
        return {"outputs": model(model.transform(features))}

    tf.saved_model.save(model, fn_args.serving_model_dir, serve)
