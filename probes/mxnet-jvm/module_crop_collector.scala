// Trains a Module across contexts, with each batch inside an NDArrayCollector.
// /// script
// [tool.leakmatrix]
// operation = "training batch"
// complaint = "E"
// applies-to = ["mxnet-scala>=1.3"]
// ///
import org.apache.mxnet._
import org.apache.mxnet.module.Module

object Probe {
  def setup(): (Module, DataBatch) = {
    val layer = Symbol.FullyConnected("layer")()(Map("data" -> Symbol.Variable("data"), "num_hidden" -> 8))
    val loss = Symbol.MakeLoss("loss")()(Map("data" -> layer))
    // The batch is on cpu(0). A module on another context crops it into a new array, and copies that.
    val module = new Module(loss, IndexedSeq("data"), null, contexts = Array(Context.cpu(1)))
    module.bind(dataShapes = IndexedSeq(DataDesc("data", Shape(16, 64), layout = "NT")))
    module.initParams()
    module.initOptimizer()
    val batch = new DataBatch(data = IndexedSeq(NDArray.ones(Shape(16, 64))), label = null, index = null, pad = 0)
    train(module, batch) // outside any scope, which would dispose of the state that the optimizer makes on first use
    (module, batch)
  }

  def step(state: (Module, DataBatch)): Unit = NDArrayCollector.auto().withScope {
    train(state._1, state._2)
  }

  private def train(module: Module, batch: DataBatch): Unit = {
    module.forward(batch)
    module.backward()
    module.update()
  }
}
