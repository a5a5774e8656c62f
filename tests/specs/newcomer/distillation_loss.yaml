op: distillation_loss
summary: For each row of logits, the KL divergence of the student from the teacher, times the temperature squared.
inputs:
  student: {shape: [n, classes]}
  teacher: {shape: [n, classes]}
attrs: {temperature: 2.0}
reference: |
  log_q = special.log_softmax(student / temperature, axis=-1)
  log_p = special.log_softmax(teacher / temperature, axis=-1)
  return np.sum(np.exp(log_p) * (log_p - log_q), axis=-1) * temperature**2
grad: [student]
