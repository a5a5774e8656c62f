import torch

import optest

if not torch.cuda.is_available():
    optest.interpret_triton()
