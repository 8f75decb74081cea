import numpy as np
import pytest
import tensorflow
from differential import STATIC, UNKNOWN_RANK, check_op


@pytest.mark.parametrize("desired", [(), (1, 4), (3, 50), (-1, 0)])
def test_decode_wav(desired):
    sound = np.linspace(-1, 1, 74, dtype=np.float32).reshape(37, 2)
    file = np.array(tensorflow.audio.encode_wav(sound, 22050).numpy(), object)

    def decode(tf, contents):
        return tf.audio.decode_wav(contents, *desired)._asdict()

    check_op(decode, file, blurs=(STATIC, UNKNOWN_RANK))
