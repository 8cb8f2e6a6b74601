// Calls FeedForward.fit again and again, on one batch.
// /// script
// [tool.leakmatrix]
// operation = "call of fit"
// complaint = "F"
// upstream = ["https://issues.apache.org/jira/browse/MXNET-1171"]
// applies-to = ["mxnet-scala"]
// ///
import org.apache.mxnet._
import org.apache.mxnet.io.NDArrayIter

object Probe {
  def setup(): (FeedForward, DataIter) = {
    val layer = Symbol.FullyConnected("layer")()(Map("data" -> Symbol.Variable("data"), "num_hidden" -> 8))
    val network = Symbol.SoftmaxOutput("softmax")()(Map("data" -> layer))
    val (data, labels) = (IndexedSeq(NDArray.ones(Shape(16, 64))), IndexedSeq(NDArray.zeros(Shape(16))))
    val batches = new NDArrayIter(data, labels, dataBatchSize = 16, labelName = "softmax_label")
    (new FeedForward(network, numEpoch = 1, batchSize = 16), batches)
  }

  def step(state: (FeedForward, DataIter)): Unit = {
    val (model, batches) = state
    batches.reset()
    model.fit(batches, null: DataIter)
  }
}
